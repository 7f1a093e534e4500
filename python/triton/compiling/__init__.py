"""From a specialised function to its cubin, by way of the cache."""
