"""Finding images, with their labels, masks and groups, in folders and manifests."""
