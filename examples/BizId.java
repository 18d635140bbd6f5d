// A client to copy: Java 11 or later, and no dependency. With `bizid serve` running:
//     java examples/BizId.java
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.LocalDate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

public final class BizId {
    private static final String SERVER =
        System.getenv().getOrDefault("BIZID_URL", "http://127.0.0.1:8420");
    private static final String TOKEN = System.getenv("BIZID_TOKEN");
    private static final HttpClient HTTP =
        HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final Pattern JSON_STRING = Pattern.compile("\"((?:[^\"\\\\]|\\\\.)*)\"");

    private final String series;
    private final String prefix;
    private final Map<String, String> params = new LinkedHashMap<>();
    private LocalDate date;
    private String key;
    private int length = 5;
    private int retries = 3;

    private BizId(String series, String prefix) {
        this.series = series;
        this.prefix = prefix;
    }

    /** Numbers from a series that has been defined. */
    public static BizId series(String name) { return new BizId(name, null); }

    /** Numbers made of the prefix, each parameter, the date and a serial of length() digits. */
    public static BizId prefix(String prefix) { return new BizId(null, prefix); }

    public BizId param(String name, String value) { params.put(name, value); return this; }
    public BizId date(LocalDate date) { this.date = date; return this; }
    public BizId length(int digits) { this.length = digits; return this; }
    public BizId retries(int retries) { this.retries = retries; return this; }

    /** The same key, such as the document's id, gives the same numbers again. */
    public BizId key(String key) { this.key = key; return this; }

    public String next() throws IOException, InterruptedException { return next(1).get(0); }

    public List<String> next(int count) throws IOException, InterruptedException {
        HttpRequest request = request(count);
        for (int attempt = 0; ; attempt++) {
            HttpResponse<String> response;
            try {
                response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
            } catch (IOException unreachable) {
                if (attempt >= retries) throw unreachable;
                pause(attempt);
                continue;
            }
            if (response.statusCode() == 200) {
                return JSON_STRING.matcher(response.body()).results().skip(1) // past "numbers"
                    .map(match -> match.group(1).replaceAll("\\\\(.)", "$1"))
                    .collect(Collectors.toList());
            }
            if (response.statusCode() != 503 || attempt >= retries) {
                throw new IOException("bizid: " + response.body());
            }
            pause(attempt);
        }
    }

    private HttpRequest request(int count) {
        StringBuilder url = new StringBuilder(SERVER + "/v1/series/");
        url.append(encode(series != null ? series : template())).append("/next?count=" + count);
        params.forEach((name, value) -> url.append("&" + encode(name) + "=" + encode(value)));
        if (date != null) url.append("&date=" + date);
        if (key != null) url.append("&key=" + encode(key));
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url.toString()))
            .timeout(Duration.ofSeconds(10)).POST(HttpRequest.BodyPublishers.noBody());
        if (TOKEN != null) request.header("Authorization", "Bearer " + TOKEN);
        return request.build();
    }

    private String template() {
        String fields = params.keySet().stream().map(name -> "{" + name + "}")
            .collect(Collectors.joining());
        return prefix.replace("{", "{{").replace("}", "}}") + fields
            + "{yyyyMMdd}{seq:" + length + "}";
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
    }

    private static void pause(int attempt) throws InterruptedException {
        Thread.sleep((long) ((100L << Math.min(attempt, 5)) * (0.5 + Math.random())));
    }

    public static void main(String[] arguments) throws Exception {
        BizId orders = BizId.prefix("SO").param("shop", "DGDA010")
            .date(LocalDate.of(2024, 1, 1)).length(5).retries(3);
        System.out.println(orders.next());
        orders.next(2).forEach(System.out::println);
        System.out.println(orders.key(UUID.randomUUID().toString()).next());
    }
}
