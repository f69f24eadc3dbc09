"""What a folder's files say at one moment, and what follows from that. No I/O."""
