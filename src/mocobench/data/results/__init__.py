"""The file of a user's corrected scan: HDF5, NIfTI or a derived DICOM series."""
