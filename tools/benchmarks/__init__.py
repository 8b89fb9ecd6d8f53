"""The parts of tools/bench. rows.py lists what is measured."""
