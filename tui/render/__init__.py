"""Turns sessions into styled lines. Text from users and programs is never read as markup."""
