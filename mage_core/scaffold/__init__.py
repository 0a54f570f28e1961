"""What `mage new` writes."""
