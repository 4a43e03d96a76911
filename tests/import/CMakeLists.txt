# tests/system/test_import_*.py test this folder, through the program.
