"""Backup, restore and verification of a data directory."""
