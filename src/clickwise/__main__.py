from clickwise.cli import main

main()
