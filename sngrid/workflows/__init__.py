"""The public functions that go from files to a folder of results."""
