"""The worldwide model, which suggests the region that a photo is from."""
