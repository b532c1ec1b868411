"""Terminals and the programs that run in them. No Django."""

SHELLS = (
    *("sh", "ash", "bash", "dash", "zsh", "ksh", "mksh", "yash", "csh", "tcsh"),
    *("fish", "nu", "pwsh", "elvish", "xonsh"),
)
