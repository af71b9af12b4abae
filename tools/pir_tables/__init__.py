"""The parts of `dump/pir_tables.py`: reading a release's signatures, and joining them to ProgramDesc ops."""
