"""From any vectorised likelihood to its posterior and evidence. Nothing here knows of supernovae."""
