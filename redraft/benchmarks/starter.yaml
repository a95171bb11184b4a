# The starter task, from trivial to tricky. Each input is a list of arguments; base inputs are
# visible and plus inputs are hidden. Expected values come from the reference solution.
- entry_point: double
  prompt: |
    def double(n: int) -> int:
        """Return twice n.
        >>> double(4)
        8
        """
  canonical_solution: |2
        return 2 * n
  base_input: [[4], [1], [10]]
  plus_input: [[0], [-7], [123456789012345678901]]

- entry_point: shout
  prompt: |
    def shout(text: str) -> str:
        """Return the text in upper case, followed by one exclamation mark.
        >>> shout("hi")
        'HI!'
        """
  canonical_solution: |2
        return text.upper() + "!"
  base_input: [["hi"], ["good day"]]
  plus_input: [[""], ["STOP!"], ["année 2"]]

- entry_point: count_negative
  prompt: |
    def count_negative(numbers: list[int]) -> int:
        """Return how many of the numbers are below zero.
        >>> count_negative([3, -1, -4])
        2
        """
  canonical_solution: |2
        return sum(number < 0 for number in numbers)
  base_input: [[[3, -1, -4]], [[1, 2]], [[-5]]]
  plus_input: [[[]], [[0, 0]], [[-1, -1, -1, 0, 1]]]

- entry_point: clamp
  prompt: |
    def clamp(value: int, low: int, high: int) -> int:
        """Return the number from low to high that is nearest to value.
        >>> clamp(12, 0, 10)
        10
        """
  canonical_solution: |2
        return max(low, min(value, high))
  base_input: [[12, 0, 10], [5, 0, 10], [-3, 0, 10]]
  plus_input: [[0, 0, 0], [-8, -5, -2], [-1, -5, -2], [10, 0, 10]]

- entry_point: last_item
  prompt: |
    def last_item(items: list):
        """Return the last item of the list, or None if it is empty.
        >>> last_item([1, 2, 3])
        3
        """
  canonical_solution: |2
        return items[-1] if items else None
  base_input: [[[1, 2, 3]], [["a"]]]
  plus_input: [[[]], [[4, 0]], [[[1], []]]]

- entry_point: initials
  prompt: |
    def initials(name: str) -> str:
        """Return the first letter of each word, in upper case, with nothing between them.
        >>> initials("central processing unit")
        'CPU'
        """
  canonical_solution: |2
        return "".join(word[0].upper() for word in name.split())
  base_input: [["central processing unit"], ["Read Me"]]
  plus_input: [[""], ["  two   gaps "], ["x"]]

- entry_point: average
  prompt: |
    def average(numbers: list[float]) -> float:
        """Return the mean of the numbers, or 0.0 if there are none.
        >>> average([1.0, 2.0])
        1.5
        """
  canonical_solution: |2
        return sum(numbers) / len(numbers) if numbers else 0.0
  base_input: [[[1.0, 2.0]], [[4.0]]]
  plus_input: [[[]], [[0.1, 0.2, 0.3]], [[-2.5, 2.5]]]

- entry_point: digit_total
  prompt: |
    def digit_total(n: int) -> int:
        """Return the sum of the decimal digits of n, ignoring its sign.
        >>> digit_total(407)
        11
        """
  canonical_solution: |2
        return sum(int(digit) for digit in str(abs(n)))
  base_input: [[407], [9], [1000]]
  plus_input: [[0], [-58], [99999999999999999999]]

- entry_point: keep_first
  prompt: |
    def keep_first(items: list[int]) -> list[int]:
        """Return the items without repeats, in the order in which they first appear.
        >>> keep_first([3, 1, 3, 2])
        [3, 1, 2]
        """
  canonical_solution: |2
        return list(dict.fromkeys(items))
  base_input: [[[3, 1, 3, 2]], [[1, 2]]]
  plus_input: [[[]], [[5, 5, 5]], [[9, -1, 0, -1, 9, 4]]]

- entry_point: is_leap
  prompt: |
    def is_leap(year: int) -> bool:
        """Return whether the year is a leap year in the Gregorian calendar.
        >>> is_leap(2024)
        True
        """
  canonical_solution: |2
        return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
  base_input: [[2024], [2023], [1996]]
  plus_input: [[1900], [2000], [2100], [2]]

- entry_point: word_counts
  prompt: |
    def word_counts(text: str) -> dict[str, int]:
        """Count the words, which are split by white space, in lower case.
        >>> word_counts("Go go stop")
        {'go': 2, 'stop': 1}
        """
  canonical_solution: |2
        words = text.lower().split()
        return {word: words.count(word) for word in words}
  base_input: [["Go go stop"], ["one"]]
  plus_input: [[""], ["a\tA\n a"], ["end end."]]

- entry_point: chunks
  prompt: |
    def chunks(items: list, size: int) -> list[list]:
        """Cut the list into pieces of the given positive size. The last may be shorter.
        >>> chunks([1, 2, 3], 2)
        [[1, 2], [3]]
        """
  canonical_solution: |2
        return [items[start : start + size] for start in range(0, len(items), size)]
  base_input: [[[1, 2, 3], 2], [[1, 2, 3, 4], 2]]
  plus_input: [[[], 3], [[7], 5], [[1, 2, 3], 1]]

- entry_point: runner_up
  prompt: |
    def runner_up(scores: list[int]):
        """Return the second highest distinct score, or None if there is none.
        >>> runner_up([4, 9, 7])
        7
        """
  canonical_solution: |2
        distinct = sorted(set(scores))
        return distinct[-2] if len(distinct) > 1 else None
  base_input: [[[4, 9, 7]], [[1, 2]]]
  plus_input: [[[]], [[3, 3]], [[8, 8, 5]], [[-4, -2, -9]]]

- entry_point: clock
  prompt: |
    def clock(seconds: int) -> str:
        """Write a duration as hours:minutes:seconds. Only the last two are padded to two digits.
        >>> clock(3725)
        '1:02:05'
        """
  canonical_solution: |2
        return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
  base_input: [[3725], [45296]]
  plus_input: [[0], [59], [3600], [360000]]

- entry_point: rotate_right
  prompt: |
    def rotate_right(items: list, steps: int) -> list:
        """Rotate the list to the right. Steps may be negative, or more than its length.
        >>> rotate_right([1, 2, 3], 1)
        [3, 1, 2]
        """
  canonical_solution: |2
        cut = -steps % len(items) if items else 0
        return items[cut:] + items[:cut]
  base_input: [[[1, 2, 3], 1], [[1, 2, 3, 4], 2]]
  plus_input: [[[], 2], [[1, 2, 3], 0], [[1, 2, 3], 7], [[1, 2, 3], -1]]

- entry_point: squeeze
  prompt: |
    def squeeze(text: str) -> str:
        """Write each run of one letter as the letter and its length, leaving out a length of 1.
        >>> squeeze("aaabcc")
        'a3bc2'
        """
  canonical_solution: |2
        from itertools import groupby
        runs = [(letter, len(list(run))) for letter, run in groupby(text)]
        return "".join(letter + (str(length) if length > 1 else "") for letter, length in runs)
  base_input: [["aaabcc"], ["zz"]]
  plus_input: [[""], ["abc"], ["aabaa"], ["xxxxxxxxxxxx"]]

- entry_point: ordinal
  prompt: |
    def ordinal(n: int) -> str:
        """Write a number that is not negative as an English ordinal.
        >>> ordinal(22)
        '22nd'
        """
  canonical_solution: |2
        if n % 100 in (11, 12, 13):
            return f"{n}th"
        return str(n) + {1: "st", 2: "nd", 3: "rd"}.get(n % 10, "th")
  base_input: [[22], [1], [3], [8]]
  plus_input: [[0], [11], [13], [112], [101]]

- entry_point: newer_version
  prompt: |
    def newer_version(a: str, b: str) -> bool:
        """Return whether version a is later than b. Parts are numbers; missing parts are 0.
        >>> newer_version("1.10", "1.9")
        True
        """
  canonical_solution: |2
        left, right = ([int(part) for part in version.split(".")] for version in (a, b))
        return left + [0] * len(right) > right + [0] * len(left)
  base_input: [["1.10", "1.9"], ["2.0", "3.1"]]
  plus_input: [["1.0.0", "1"], ["1.0.1", "1"], ["1.02", "1.2"], ["1", "0.9.9"]]

- entry_point: busy_minutes
  prompt: |
    def busy_minutes(meetings: list[list[int]]) -> int:
        """Each meeting is [start, end]. Return for how long at least one is going on.
        >>> busy_minutes([[0, 30], [20, 45]])
        45
        """
  canonical_solution: |2
        total, reached = 0, float("-inf")
        for start, end in sorted(meetings):
            total += max(0, end - max(start, reached))
            reached = max(reached, end)
        return total
  base_input: [[[[0, 30], [20, 45]]], [[[5, 10], [20, 30]]]]
  plus_input: [[[]], [[[50, 60], [0, 100], [10, 20]]], [[[3, 3]]], [[[30, 40], [0, 30]]]]

- entry_point: fewest_coins
  prompt: |
    def fewest_coins(coins: list[int], amount: int) -> int:
        """Return the fewest coins that add up to amount, or -1. Each kind can be used many times.
        >>> fewest_coins([1, 5], 11)
        3
        """
  canonical_solution: |2
        best = [0] + [amount + 1] * amount
        for total in range(1, amount + 1):
            for coin in coins:
                if coin <= total:
                    best[total] = min(best[total], best[total - coin] + 1)
        return best[amount] if best[amount] <= amount else -1
  base_input: [[[1, 5], 11], [[2, 10], 24]]
  plus_input: [[[1, 3, 4], 6], [[4], 7], [[], 0], [[7, 11, 13], 800]]
