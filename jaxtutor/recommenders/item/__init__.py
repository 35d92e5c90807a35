"""Item-level methods. `candidates` and `student` are shared; each other file is one method."""
