"""The local back end: Linux namespaces, with no root and nothing to install."""
