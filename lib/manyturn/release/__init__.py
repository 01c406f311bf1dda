"""What leaves the author's machine: a fresh project (`init`), an audit (`verify`), an archive (`export`)."""
