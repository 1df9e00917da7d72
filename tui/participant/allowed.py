"""All that a participant can do. An action that is added to the app is barred until it is here."""

ANYWHERE = {"help", "command_palette", "quit", "focus_next", "focus_previous"}
IN_A_TASK = {
    *("run", "interrupt", "check", "submit", "give_up", "pause", "back"),
    *("solution", "open_file", "save"),
    *("panel", "show_panel", "zoom", "page_up", "page_down", "copy_text"),
}
KEYS = ANYWHERE | IN_A_TASK | {"new_line", "focus", "palette"}
"""Those that help tells of, by their names in the key map."""
