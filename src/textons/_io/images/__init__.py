"""Image files and arrays as pictures, masks and label images, and maps as files."""
