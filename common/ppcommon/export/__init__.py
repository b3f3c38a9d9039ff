"""From a checkpoint to a verified deployable file."""
