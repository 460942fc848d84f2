"""What the end-to-end tests share. conftest.py hands out the fixtures."""
