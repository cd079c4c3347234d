"""What edge and hub both need to meet the outside: users' files, the broker and the terminal."""
