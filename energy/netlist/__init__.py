"""A design folder's Verilog as one flat list of one-bit cells, and the counts of those cells."""
