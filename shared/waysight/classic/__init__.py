"""What the methods of the two papers share: stock ORB, bags of words and their code."""
