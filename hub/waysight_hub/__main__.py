from waysight_hub.cli import main

main()
