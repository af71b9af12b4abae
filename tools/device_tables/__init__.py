"""What the deployment tools accept, found by asking them or by trying."""
