import com.bazaarvoice.jolt.Chainr;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Reads lines of {spec, input, context}, and answers each with what jolt-core makes of it. */
public class Oracle {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** "aliased" says that a value was in two places, where one write changes both. */
    public record Verdict(Object output, String error, boolean aliased) {}

    public static void main(String[] arguments) throws IOException {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            Verdict verdict;
            try {
                verdict = judge(JSON.readValue(line, Map.class));
            } catch (RuntimeException | StackOverflowError e) {
                verdict = new Verdict(null, e.toString(), false);
            }
            System.out.write(JSON.writeValueAsBytes(verdict));
        }
        System.out.flush();
    }

    @SuppressWarnings("unchecked")
    private static Verdict judge(Map<?, ?> trial) {
        Chainr chain = Chainr.fromSpec(trial.get("spec"));
        List<Map<String, Object>> steps = (List<Map<String, Object>>) trial.get("spec");
        Object document = trial.get("input");
        boolean aliased = false;
        for (int i = 0; i < steps.size(); i++) {
            // A shift may write into its own input, and then read that without end. Let it throw instead.
            boolean shift = steps.get(i).get("operation").equals("shift");
            Object context = copy(trial.get("context"), false);
            document = chain.transform(i, i + 1, copy(document, shift), (Map<String, Object>) context);
            aliased |= !Objects.equals(context, trial.get("context"))
                    || !shift && repeats(document, Collections.newSetFromMap(new IdentityHashMap<>()));
        }
        return new Verdict(copy(document, false), null, aliased);
    }

    private static boolean repeats(Object value, Set<Object> seen) {
        Collection<?> within = value instanceof Map<?, ?> map ? map.values() : value instanceof List<?> list ? list : null;
        return within != null && (!seen.add(value) || within.stream().anyMatch(inner -> repeats(inner, seen)));
    }

    /** Makes plain, separate maps and lists, as if the value had been written out and read back. */
    private static Object copy(Object value, boolean frozen) {
        if (value instanceof Object[] array) {
            return copy(Arrays.asList(array), frozen);
        }
        if (value instanceof List<?> list) {
            List<Object> twin = new ArrayList<>();
            list.forEach(element -> twin.add(copy(element, frozen)));
            return frozen ? Collections.unmodifiableList(twin) : twin;
        }
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> twin = new LinkedHashMap<>();
            map.forEach((key, inner) -> twin.put(key, copy(inner, frozen)));
            return frozen ? Collections.unmodifiableMap(twin) : twin;
        }
        return value;
    }
}
