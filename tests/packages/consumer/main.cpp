// A C++ program on the public header. It prints the number of rows of a CSV file.
#include <iostream>
#include <memory>

#include <icefold.h>

int main(int, char **argv) {
    std::unique_ptr<ice_connection, decltype(&ice_disconnect)> con(ice_connect(nullptr),
                                                                   ice_disconnect);
    ice_table *chain = ice_select(ice_read_csv(con.get(), argv[1], nullptr), ICE_COLS("city", "km"));
    chain = ice_agg(chain, ICE_LIST(ice_as("rows", ice_count(nullptr))));
    std::unique_ptr<ice_table, decltype(&ice_release)> result(ice_collect(chain), ice_release);
    int64_t rows = 0;
    if (!ice_get_i64(result.get(), 0, 0, &rows)) {
        std::cerr << ice_error_message(result.get()) << '\n';
        return 1;
    }
    std::cout << rows << " rows\n";
}
