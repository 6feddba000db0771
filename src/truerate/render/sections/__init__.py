"""What each part of a report says, as grids and text."""
