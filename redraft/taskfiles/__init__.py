"""The user's own tasks, from a file or a folder.

`sources` gives a task's rows. `columns` picks our columns from a row, lets `shapes` convert those
that public data sets hold otherwise, and gives a typed row of one of the `kinds`. That row builds
an ordinary `Problem`, and a trial that proves its tests before any request.
"""
