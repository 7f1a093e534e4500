"""What this machine has of NVIDIA's: the toolkit's programs, and the driver's library."""
