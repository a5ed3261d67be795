"""Running compiled models. Nothing here needs a front end or the compiler."""
