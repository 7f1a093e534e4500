"""From a launch's arguments to the compiled kernel that runs on them."""
