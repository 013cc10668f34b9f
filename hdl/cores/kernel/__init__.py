"""Cores whose front end turns a sample into kernel values, which are the features of a linear core."""
