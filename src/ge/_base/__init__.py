"""What every part uses: sizes, types, arrays, files, limits and the operating system."""
