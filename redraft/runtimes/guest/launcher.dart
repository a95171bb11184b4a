// Calls the program's main, and writes the mark if it returns.
import 'dart:io';

import 'program.dart' as program;

Future<void> main() async {
  final Function entry = program.main;
  await (entry is Function() ? entry() : entry(<String>[]));
  Process.runSync('sh', ['-c', 'printf <mark> >/proc/$pid/fd/3']);
}
