"""What any program needs and no layer owns: errors, files, locks and outside tools."""
