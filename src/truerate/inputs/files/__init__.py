"""Files as people save them: finding, opening and parsing them, and giving their columns a type."""
