"""One study per command: a config goes in and tables come out."""
