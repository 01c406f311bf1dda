"""A notebook of one cell, for tests of what a real kernel does."""

import nbformat


def write_notebook(path, source):
    kernel = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)], metadata=kernel), path)
    return path
