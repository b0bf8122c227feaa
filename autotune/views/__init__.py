"""What people read: the terminal, figures and the report."""
