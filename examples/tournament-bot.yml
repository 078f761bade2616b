# A Metaculus bot on GitHub Actions. In your copy of this repository, save it as .github/workflows/bot.yml, and add the
# secrets METACULUS_TOKEN and OPENAI_API_KEY. docs/guides/tournament-bot.md has the rest.
name: Tournament bot

on:
  schedule:
    - cron: "7,27,47 * * * *" # Off the hour, when GitHub is most often late.
  workflow_dispatch:

# Each tick starts from the data folder of the one before.
concurrency:
  group: tournament-bot
  cancel-in-progress: false

permissions:
  contents: read

jobs:
  tick:
    runs-on: ubuntu-latest
    timeout-minutes: 55
    env:
      DELPHIC_HOME: ${{ github.workspace }}/.delphic
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt

      - run: pip install -c constraints.txt .

      - name: Keep the memory's embedding model
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('constraints.txt') }}

      - name: Restore the data folder
        id: restore
        uses: actions/cache/restore@v4
        with:
          path: .delphic
          key: delphic-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: delphic-

      - name: Forecast and post
        timeout-minutes: 45 # Leaves time to save.
        run: delphic run metaculus --tournament minibench --budget 1 --submit
        env:
          METACULUS_TOKEN: ${{ secrets.METACULUS_TOKEN }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ASKNEWS_API_KEY: ${{ secrets.ASKNEWS_API_KEY }} # Optional.

      # Also after a failed tick: the folder has what was paid for, and the comments that are still owed.
      - name: Save the data folder
        if: always() && steps.restore.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: .delphic
          key: ${{ steps.restore.outputs.cache-primary-key }}
