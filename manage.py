#!/usr/bin/env python
"""`python manage.py X` is `xaistudy X`."""

from xaistudy.cli import main

if __name__ == "__main__":
    main()
