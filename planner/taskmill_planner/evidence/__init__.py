"""Models cite sentences by number. These modules give the numbers and check the claims."""
