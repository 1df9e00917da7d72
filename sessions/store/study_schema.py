"""The tables of human studies, as the third migration makes them."""

STUDY_TABLES = ""
