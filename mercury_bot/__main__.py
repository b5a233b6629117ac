from mercury_bot.cli import main

main()
