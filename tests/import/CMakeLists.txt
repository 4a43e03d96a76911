# tests/system/test_import.py tests this folder, through the program.
