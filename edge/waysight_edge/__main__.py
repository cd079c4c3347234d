from waysight_edge.cli import main

main()
