"""From files, frames and arrays to checked rows."""
