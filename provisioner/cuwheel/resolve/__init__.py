"""Turn a Goal into a Plan. Start reading at `planner.py`."""
