"""Reading and writing a workpad's files. No Django."""
