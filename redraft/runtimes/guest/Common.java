import java.math.*;
import java.util.*;
import java.util.stream.*;

/** The classes that javac loads for this program go into its class-data archive. */
class Common {
    static <T extends Comparable<T>> Optional<T> least(List<T> items) {
        return items.stream().filter(item -> item != null).min(Comparator.naturalOrder());
    }

    public static void main(String[] arguments) throws Exception {
        Map<String, Long> counts = new HashMap<>();
        for (String word : new ArrayList<String>(Arrays.asList("a", "b" + arguments.length))) {
            counts.merge(word, (long) word.charAt(0), Long::sum);
            switch (word) {
                case "a": continue;
                default: break;
            }
        }
        Collections.sort(new ArrayList<>(counts.keySet()), new Comparator<String>() {
            @Override
            public int compare(String left, String right) {
                return left.isEmpty() ? -1 : left.length() - right.length();
            }
        });
        try {
            long[] values = {BigInteger.ONE.longValue(), 2};
            assert least(LongStream.of(values).boxed().collect(Collectors.toList())).isPresent();
        } catch (RuntimeException error) {
            throw new AssertionError(error);
        }
    }
}
